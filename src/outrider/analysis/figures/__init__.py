"""The report's figures. Each function draws one, or returns None if it has nothing to show."""
