"""Results that people can read: profiles, and the report. Workers import only its sums."""
