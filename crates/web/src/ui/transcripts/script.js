// The pages under /transcripts.
