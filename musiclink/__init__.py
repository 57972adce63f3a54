"""Links the recordings in a usage log to the musical works in a catalogue."""
