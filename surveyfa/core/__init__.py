"""What every layer uses: errors, findings, messages, settings, stages and files."""
