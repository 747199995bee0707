//! `transcripts`.
