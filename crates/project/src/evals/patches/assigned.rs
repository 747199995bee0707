//! The secrets that a file sets by name, which no redactor has been told of.

use std::path::Path;

use tackroom_host::secrets_in_settings;

/// The endings of files that hold settings, and no code.
const SETTINGS: [&str; 11] = [
    "cfg",
    "conf",
    "ini",
    "json",
    "npmrc",
    "properties",
    "pypirc",
    "tfvars",
    "toml",
    "yaml",
    "yml",
];

/// What a file such as `.env.example` ends in. It is there to be committed.
const SAMPLES: [&str; 4] = ["dist", "example", "sample", "template"];

/// Outside a `.env` file, a shorter value is taken for a word.
const MIN_BYTES: usize = 8;

pub(crate) fn assigned_secrets(path: &Path, content: &[u8]) -> Vec<String> {
    let (text, name) = (String::from_utf8_lossy(content), path.file_name().unwrap_or_default());
    let name = name.to_string_lossy();
    let ending = name.rsplit('.').next().unwrap_or_default();
    if SAMPLES.contains(&ending) {
        return Vec::new();
    }
    let is_env = name.starts_with(".env") || name.ends_with(".env");
    let assignment = |line| match is_env || SETTINGS.contains(&ending) {
        true => setting(line),
        false => variable(line),
    };
    let lines = Vec::from_iter(text.lines().filter_map(assignment));
    let mut secrets = secrets_in_settings(&lines.join("\n"));
    let is_reference = |value: &str| value.starts_with(['$', '<', '{', '[', '%']);
    let is_words = |value: &str| {
        value.len() < MIN_BYTES
            || value.contains([' ', '(', '['])
            || value.chars().all(|c| c.is_ascii_lowercase() || "_-.".contains(c))
    };
    secrets
        .retain(|value| !value.is_empty() && !is_reference(value) && (is_env || !is_words(value)));
    secrets
}

/// `name = value`, `name: value` or `"name": value`, as `name=value`.
fn setting(line: &str) -> Option<String> {
    let (name, value) = line
        .split_once('=')
        .filter(|(name, _)| !name.contains(": ") && !name.contains("\":"))
        .or_else(|| line.split_once(':'))?;
    Some(format!("{}={value}", name.trim().trim_matches(['"', '\''])))
}

/// A line that sets an environment variable. Any other assignment may be code.
fn variable(line: &str) -> Option<String> {
    let name = line.split_once('=')?.0.rsplit(' ').next()?;
    let is_variable =
        name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    (is_variable && !name.is_empty()).then(|| line.to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_in_settings_are_secrets_and_code_and_placeholders_are_not() {
        let files: [(_, _, &[&str]); 7] = [
            (
                "app/.env.local",
                "DB_PASSWORD=short\nURL=db://u:three@db/x\nA_KEY=$B",
                &["short", "three"],
            ),
            ("db.yml", "  password: Hunter2abc=\n  sort_key: created_at", &["Hunter2abc="]),
            ("c.json", "  \"client_secret\": \"Hunter2abc\",", &["Hunter2abc"]),
            ("run.sh", "export API_TOKEN=Hunter2abc\nNPM_TOKEN=$(cat it)", &["Hunter2abc"]),
            ("a.py", "api_key = Config.apiKey2\nAPI_KEY=os.environ['K']", &[]),
            ("ci.yml", "token: ${{ secrets.TOKEN }}", &[]),
            (".env.example", "DB_PASSWORD=changeme1", &[]),
        ];
        for (name, text, secrets) in files {
            assert_eq!(super::assigned_secrets(name.as_ref(), text.as_bytes()), secrets, "{name}");
        }
    }
}
