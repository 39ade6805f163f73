from surveyfa.cli.commands import run_program

run_program()
