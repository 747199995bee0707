// The pages under /chat.
