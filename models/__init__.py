"""Tables, frozen payloads and pure rules."""
