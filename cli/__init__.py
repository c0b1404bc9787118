"""The `repodesk` command: it wires the processes together."""
