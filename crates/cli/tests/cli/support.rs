use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

/// Tenant `a` has 1, 2 and 3 users in windows of 1, 7 and 30 days.
pub const EVENTS: &str = "tenant,user_id,event,dt
a,1,View,2026-06-30
a,1,Purchase,2026-06-10
a,2,View,2026-06-25
a,2,\"Cart, big\",2026-06-25
a,3,Purchase,2026-06-05
=b,1,View,2026-06-30
";

/// A scratch folder that commands run in.
pub struct Workspace(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    pub fn new() -> Workspace {
        Workspace(tempfile::tempdir().unwrap())
    }

    /// With [`EVENTS`] built into `index`.
    pub fn built() -> Workspace {
        let workspace = Workspace::new();
        workspace.write("events.csv", EVENTS);
        workspace.run("build events.csv --out index").ok();
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces; `~` stands for a space within an argument.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sparse-index"));
        command.args(line.split(' ').map(|word| word.replace('~', " "))).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.run_with_input(line, "")
    }

    pub fn run_with_input(&self, line: &str, input: &str) -> Outcome {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Builds an index in which tenant `a` has `users` users.
    pub fn build_users(&self, users: usize, options: &str) -> Outcome {
        self.write("users.csv", users_csv(users));
        self.run(format!("build users.csv --out index --json {options}").trim_end())
    }

    /// The users of tenant `a` over 30 days.
    pub fn users(&self) -> u64 {
        self.run("count index --tenant a --days 30 --json").json()["results"][0]["users"]
            .as_u64()
            .unwrap()
    }
}

pub fn users_csv(users: usize) -> String {
    let rows = (0..users).map(|user| {
        format!("a,{:x},View,2026-06-30\n", (user as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    });
    "tenant,user_id,event,dt\n".to_owned() + &rows.collect::<String>()
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Outcome {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, code: i32, fragment: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(fragment), "{fragment}: {self:?}");
    }
}
