"""OpenCode's sessions, turns and cards."""
