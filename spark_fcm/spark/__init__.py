"""DataFrames to blocks, passes, scoring and file access. No FCM mathematics lives here."""
