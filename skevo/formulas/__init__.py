"""The formula that users read: its functions, its text and its algebra."""
