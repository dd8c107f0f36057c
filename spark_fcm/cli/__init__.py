"""The spark-fcm command."""
