//! The sandbox on macOS. The command line is tested; no test has run it on a Mac.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::process::Command;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// A later rule overrides an earlier one.
const PROFILE: &str = r#"(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write*
  (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper")
  (literal "/dev/stdout" "/dev/stderr")
  (regex #"^/dev/fd/[0-9]+$" #"^/dev/ttys[0-9]+$"))
"#;

#[cfg(not(target_os = "linux"))]
pub(super) fn probe() -> Result<String, String> {
    if std::path::Path::new(SANDBOX_EXEC).exists() {
        Ok("sandbox-exec (untested)".into())
    } else {
        Err(format!("it takes Linux, or macOS with {SANDBOX_EXEC}"))
    }
}

/// The command under `sandbox-exec`. Paths go as parameters, so that none is read as a rule.
pub(crate) fn confine(program: &OsStr, writable: &[PathBuf]) -> io::Result<Command> {
    let mut command = Command::new(SANDBOX_EXEC);
    let mut profile = PROFILE.to_owned();
    for (index, path) in writable.iter().enumerate() {
        profile += &format!("(allow file-write* (subpath (param \"W{index}\")))\n");
        // Rules are matched against real paths, and /tmp and /var are links.
        let mut parameter = OsString::from(format!("W{index}="));
        parameter.push(super::resolved(path));
        command.arg("-D").arg(parameter);
    }
    command.arg("-p").arg(profile).arg("--").arg(program);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_path_is_a_parameter_that_is_allowed_after_the_denial() {
        let writable = ["/no/such".into(), "/no/\") (allow default".into()];
        let command = confine("make".as_ref(), &writable).unwrap();
        let args: Vec<_> = command.get_args().map(|arg| arg.to_str().unwrap()).collect();
        assert_eq!(args[..5], ["-D", "W0=/no/such", "-D", "W1=/no/\") (allow default", "-p"]);
        assert_eq!(args[6..], ["--", "make"]);
        let (_, allowed) = args[5].split_once("(deny file-write*)").unwrap();
        assert!(allowed.ends_with(
            "(allow file-write* (subpath (param \"W0\")))\n\
             (allow file-write* (subpath (param \"W1\")))\n"
        ));
        assert!(!args[5].contains("/no/"));
    }
}
