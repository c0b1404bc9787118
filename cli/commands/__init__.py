"""One file for each command or group of commands, as a Typer named `app`."""
