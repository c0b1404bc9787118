"""OpenCode servers on this machine: their HTTP API, their processes and the folders they may work in."""
