//! Reads and scores the transcripts of claude and codex.
