"""Things that happen at set times: reminders and scheduled questions."""
