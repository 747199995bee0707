// The pages under /evals.
