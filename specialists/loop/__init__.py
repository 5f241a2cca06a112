"""The agent loop that the Writer and the Assistant share: LangChain's `create_agent`, between two guards of ours."""
