"""The interface's translatable strings. The client substitutes their `{name}` fields."""

from typing import get_args

from surveyfa.core.messages import Language, Message, make_message

FORMAT_NAMES = {
    "format .pdf": "PDF",
    "format .docx": "Word",
    "format .pptx": "PowerPoint",
    "format .xlsx": "Excel",
}
INTERFACE_MESSAGES = {
    "welcome": make_message("From a survey export to a finished report"),
    "privacy": make_message(
        "Factor analysis of questionnaires, and brand positioning. Your data stay on this computer."
    ),
    "drop here": make_message("Drop your data file here"),
    "choose file": make_message("Choose a file"),
    "file types": make_message(
        "Excel, CSV, SPSS, Stata, SAS or Parquet, as it was exported. A study.toml resumes earlier work."
    ),
    "examples": make_message("Or try an example, with simulated data"),
    "example questionnaire": make_message("A questionnaire"),
    "example brands": make_message("A brand study"),
    "missing file": make_message("This study needs its file {name}. Choose it, or drop it here."),
    "opening": make_message("Opening {name}…"),
    "too large": make_message("{name} is too large. The app takes files of up to {size} MB."),
    "no templates": make_message(
        "A directory of templates is used only if the app is started with the study file that names it."
    ),
    "stopped": make_message(
        "The app has stopped, so this page can no longer change. Start it again with: surveyfa app"
    ),
    "step data": make_message("Data"),
    "step analysis": make_message("Analysis"),
    "step save": make_message("Save"),
    "to analysis": make_message("Next: the analysis"),
    "to save": make_message("Next: save your work"),
    "open": make_message("Open another"),
    "undo": make_message("Undo"),
    "redo": make_message("Redo"),
    "close": make_message("Close"),
    "cancel": make_message("Cancel"),
    "cancelled": make_message("Cancelled. What is shown is from before the last change."),
    "retry": make_message("Run again"),
    "reading": make_message("Reading…"),
    "running": make_message("Updating…"),
    "roles": make_message("Columns with a role, if you have them"),
    "brand study": make_message("Several brands were rated"),
    "brand hint": make_message("Say where the brands are: in one column, or in the headers."),
    "more reading": make_message("Wordings, rows and file options"),
    "more settings": make_message("All other settings"),
    "selection hint": make_message(
        "Tick the items to analyse. Open the line under a question to change its scale, order or "
        "missing codes."
    ),
    "selected count": make_message("Items ticked: {n}"),
    "columns": make_message("{n} columns"),
    "scale": make_message("Scale from {low} to {high}"),
    "measure": make_message("A count or a measure"),
    "no answer": make_message("No answer"),
    "lowest": make_message("Lowest answer"),
    "highest": make_message("Highest answer"),
    "lowest first": make_message("The lowest answer comes first."),
    "use order": make_message("Use this order"),
    "reverse order": make_message("Turn it round"),
    "move up": make_message("Move {name} up"),
    "move down": make_message("Move {name} down"),
    "which items": make_message("What do you want to analyse? Pick one, or tick the items yourself."),
    "ambiguity count": make_message("To settle before the analysis: {n}"),
    "as proposed": make_message("Go on as proposed"),
    "all as proposed": make_message("Settle all as proposed"),
    "set manually": make_message("Set it myself"),
    "resolve first": make_message("Answer the open questions first."),
    "suggestion": make_message("Use {name}, which looks like it"),
    "add": make_message("Add…"),
    "remove": make_message("Remove {name}"),
    "explain": make_message("Explain: {name}"),
    "column": make_message("Column"),
    "name": make_message("Name"),
    "values": make_message("Value, value"),
    "on": make_message("On"),
    "in the study": make_message("In the study file"),
    "fewer": make_message("One fewer"),
    "more": make_message("One more"),
    "custom number": make_message("My number"),
    "contents": make_message("Contents"),
    "to loadings": make_message("Drop items"),
    "to naming": make_message("Name the $factors"),
    "as scales": make_message("Use as scales"),
    "as scales hint": make_message(
        "Fix each $factor's items as a scale, and test that model. It fits best on the data that "
        "suggested it."
    ),
    "drop": make_message("Drop"),
    "drop item": make_message("Drop {name}"),
    "high": make_message("High end"),
    "low": make_message("Low end"),
    "name taken": make_message("Another card has this name."),
    "no figure": make_message("This figure could not be drawn."),
    "save report": make_message("Save the document"),
    "save numbers": make_message("Save the numbers"),
    "save study": make_message("Save the study"),
    "study hint": make_message(
        "The app keeps nothing once it stops. Open study.toml with its data to resume, or to repeat "
        "these numbers."
    ),
    "show code": make_message("Show the study file and the Python"),
    "exporting": make_message("Making {name}…"),
    "saved": make_message("{name} is in your downloads."),
    "format .html": make_message("Web page"),
    "format .csv": make_message("Scores (CSV)"),
    "format .sav": make_message("Scores (SPSS)"),
    "format .json": make_message("Results (JSON)"),
    "format .zip": make_message("With data (ZIP)"),
    "setting respondent": make_message("Respondent ID"),
    "setting weight": make_message("Weight"),
    "setting group": make_message("Group or segment"),
    "setting wave": make_message("Wave of the survey"),
    "setting preference": make_message("Outcome, such as liking"),
    "setting best": make_message("Best end of the outcome"),
    "setting brand": make_message("Brands in a column"),
    "setting wide": make_message("Brands in the headers"),
    "setting focus": make_message("Your brand"),
    "setting keep_brands": make_message("Brands to keep"),
    "setting codebook": make_message("File of wordings"),
    "setting reverse": make_message("Reverse-keyed items"),
    "setting where": make_message("Rows to keep"),
    "setting exclude": make_message("Rows to leave out"),
    "setting factors": make_message("Number of $factors"),
    "setting extraction": make_message("Extraction"),
    "setting rotation": make_message("Rotation"),
    "setting drop": make_message("Dropped items"),
    "setting less_is_better": make_message("Items where less is better"),
    "setting competitors": make_message("Competitors"),
    "setting scales": make_message("Scales to confirm"),
    "setting holdout": make_message("Share set aside to confirm on"),
    "setting group_names": make_message("Names of the groups"),
    "setting compare": make_message("Compare groups by"),
    "setting segments": make_message("Segments to find"),
    "setting style": make_message("Kind of document"),
    "setting title": make_message("Title"),
    "setting lang": make_message("Language"),
    "value auto": make_message("Automatic"),
    "value report": make_message("Report, with guidance"),
    "value manuscript": make_message("Manuscript: Method and Results"),
    "value minres": make_message("Minimum residual"),
    "value ml": make_message("Maximum likelihood"),
    "value paf": make_message("Principal axis factoring"),
    "value principal": make_message("Principal components"),
    "value straight-liners": make_message("The same answer throughout"),
    "value outliers": make_message("Multivariate outliers"),
}


def translate_interface_text() -> dict[str, dict[str, str]]:
    """Return the interface strings by language and key, with their placeholders intact."""
    placeholders = {name: f"{{{name}}}" for name in ("name", "size", "n", "low", "high")}
    return {
        lang: FORMAT_NAMES
        | {
            key: Message(message.template, placeholders).render_text(lang)
            for key, message in INTERFACE_MESSAGES.items()
        }
        for lang in get_args(Language)
    }
