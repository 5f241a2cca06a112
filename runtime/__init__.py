"""What a step works with: its turn, the budget, the reading of long text, and the conversation's window."""
