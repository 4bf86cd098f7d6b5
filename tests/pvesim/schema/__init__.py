"""What each release accepts as parameters, and how it words a refusal."""
