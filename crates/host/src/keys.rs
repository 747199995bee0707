//! Which environment variables hold secrets.

/// What an agent's own process may need, and the commands that it runs must not see.
pub(crate) const MODEL_KEYS: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "XAI_API_KEY",
];

/// What only tackroom itself may use.
pub(crate) const OWN_TOKENS: &[&str] = &[
    "GH_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "JIRA_API_TOKEN",
    "LINEAR_API_KEY",
    "TACKROOM_DB",
    "TACKROOM_TOKEN",
    "TEMPORAL_API_KEY",
];

/// Covers the keys that vendors add under their own prefix, such as `ANTHROPIC_FOUNDRY_API_KEY`.
pub(crate) fn is_vendor_key(name: &str) -> bool {
    let vendors = ["ANTHROPIC_", "CLAUDE_CODE_", "CODEX_", "OPENAI_"];
    vendors.iter().any(|vendor| name.starts_with(vendor)) && is_named_secret(name)
}

/// Whether the name's last word marks its value as secret, as in `NPM_TOKEN` or `PGPASSWORD`.
pub(crate) fn is_named_secret(name: &str) -> bool {
    let endings = [
        "_KEY",
        "APIKEY",
        "TOKEN",
        "SECRET",
        "SECRET_KEY_BASE",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
    ];
    let name = name.to_ascii_uppercase();
    endings.iter().any(|ending| name.ends_with(ending))
}
