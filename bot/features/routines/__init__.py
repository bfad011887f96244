"""Things that happen at a set time: reminders."""
