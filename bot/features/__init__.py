"""A folder for each feature. `bot/app.py` lists them, and nothing else imports one."""
