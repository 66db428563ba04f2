//! Finds and masks keys, tokens and passwords: by gitleaks's rules, and by the values that it has been told of.

mod rules;

use std::ffi::OsStr;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use rules::RULE_SETS;

const MASK: &str = "[secret]";
/// A shorter text that ends in an ellipsis was written so.
const SHORTEST_CUT: usize = 500;

/// A secret in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The rule's id, such as `github-pat`, or the name of the variable that has this value.
    pub kind: String,
    /// In bytes.
    pub range: Range<usize>,
}

/// Finds secrets by their form, and those that it has learnt by their value.
#[derive(Clone, Default)]
pub struct Scanner {
    /// Variables' names and their secret values.
    known: Vec<(String, String)>,
}

impl Scanner {
    /// It has learnt these variables.
    pub fn knowing<N: AsRef<OsStr>, V: AsRef<OsStr>>(variables: impl IntoIterator<Item = (N, V)>) -> Self {
        let mut scanner = Self::default();
        for (name, value) in variables {
            scanner.learn(&name.as_ref().to_string_lossy(), &value.as_ref().to_string_lossy());
        }
        scanner
    }

    /// Looks for a variable's value too, if its name says that it is a secret.
    pub fn learn(&mut self, name: &str, value: &str) {
        static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PASS|CREDENTIALS?)$").expect("it is a literal")
        });
        // A word such as `postgres` is a password only where it is assigned.
        let is_distinctive = value.len() >= 16 || (value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit()));
        let is_a_path = value.starts_with(['/', '~', '.', '$']);
        if SECRET_NAME.is_match(name) && is_distinctive && !is_a_path {
            self.known.push((name.into(), value.into()));
        }
    }

    /// Learns each `NAME=value` line of a file such as `.env`.
    pub fn learn_from_file(&mut self, text: &str) {
        for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
            let name = name.split_whitespace().last().unwrap_or_default();
            let value = value.trim_start();
            let value = match value.strip_prefix(['"', '\'']) {
                Some(quoted) => quoted.split(&value[..1]).next(),
                None => value.split_whitespace().next(),
            };
            self.learn(name, value.unwrap_or_default());
        }
    }

    /// In the order of the text. `path` is the file's, from the top of its repository.
    pub fn find(&self, path: &str, text: &str) -> Vec<Finding> {
        let by_rule = RULE_SETS.iter().flat_map(|set| set.find(path, text));
        let mut found: Vec<Finding> = by_rule.map(|(id, range)| Finding { kind: id.into(), range }).collect();
        for (name, value) in &self.known {
            let places = text.match_indices(value).map(|(start, _)| start..start + value.len());
            found.extend(places.map(|range| Finding { kind: name.clone(), range }));
        }
        found.sort_by_key(|finding| finding.range.start);
        found
    }

    /// The text with `[secret]` in place of each.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = String::new();
        let mut copied = 0;
        let mut found = self.find("", text);
        // In JSON a line starts after an escape, whose letter the rules take for the start of the word. This keeps each place.
        if text.contains("\\n") || text.contains("\\t") {
            found.extend(self.find("", &text.replace("\\n", " \n").replace("\\t", " \t")));
            found.sort_by_key(|finding| finding.range.start);
        }
        for Finding { range, .. } in found {
            if range.start >= copied {
                masked += &text[copied..range.start];
                masked += MASK;
            }
            copied = copied.max(range.end);
        }
        masked + &text[copied..]
    }

    /// Like [`Self::mask`], for a text that may have been shortened.
    pub fn mask_shortened(&self, text: &str) -> String {
        // A key that a cut has halved no longer looks like one, so the word that was cut goes.
        let is_part_of_a_key = |c: char| c.is_ascii_alphanumeric() || "-_+/".contains(c);
        match text.strip_suffix('…') {
            Some(cut) if text.len() > SHORTEST_CUT => self.mask(cut.trim_end_matches(is_part_of_a_key)) + "…",
            _ => self.mask(text),
        }
    }
}

/// Masks what looks like a secret, in a text that may have been shortened.
pub fn mask(text: &str) -> String {
    Scanner::default().mask_shortened(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made up, and in two parts so that no scanner takes this file for a leak.
    const GITHUB_TOKEN: &str = concat!("ghp_", "x7Kq9ZpL2mVw8RtY4nBc6HdJ3sFg5AeU1iOo");
    const AWS_KEY: &str = concat!("AKIA", "Q7RZ4M2XKP5TW3LN");

    fn kinds(path: &str, text: &str) -> Vec<String> {
        Scanner::default().find(path, text).into_iter().map(|finding| finding.kind).collect()
    }

    #[test]
    fn keys_are_found_by_their_form_and_weak_passwords_by_their_file() {
        assert_eq!(kinds("deploy.py", &format!("client('{AWS_KEY}')")), ["aws-access-token"]);
        assert_eq!(kinds("notes.md", "Use postgres://shop:t0psy@db.internal/shop"), ["password-in-url"]);
        assert_eq!(kinds("certs/site.p12", ""), ["pkcs12-file"]);
        for path in ["prod.env", ".env", "app/.env.production"] {
            assert_eq!(kinds(path, "PORT=80\r\nDB_PASSWORD=hunter2\r\n"), ["secret-variable"], "{path}");
        }
    }

    #[test]
    fn a_token_with_a_prefix_is_found_where_random_text_is_not() {
        for (path, start) in [("package-lock.json", ""), ("vendor/github.com/x/y.go", ""), ("dev.sqlite3", "\0")] {
            assert_eq!(kinds(path, &format!("{start}https://{GITHUB_TOKEN}@github.com")), ["github-pat"], "{path}");
            assert_eq!(kinds(path, &format!("{start}api_key = \"9f8Qk2LmZx7Rt4VbNc31\"")), [""; 0], "{path}");
        }
        assert_eq!(kinds(".netrc", "machine git.internal login ana password tulip"), ["netrc-password"]);
        assert_eq!(kinds(".pgpass", "db.internal:5432:*:shop:tulip\n"), ["pgpass-password"]);
    }

    #[test]
    fn ordinary_code_and_examples_have_none() {
        let texts = [
            (".env.example", "DB_PASSWORD=changeme"),
            (".env", "PORT=80\nAPI_KEY=\nTOKEN=${TOKEN}"),
            ("app.js", "const apiKey = process.env.API_KEY;\nconst password = readPassword();"),
            ("compose.yaml", "url: postgres://postgres:postgres@db:5432/shop"),
            ("README.md", "https://user:password@git.example.com"),
        ];
        for (path, text) in texts {
            assert_eq!(kinds(path, text), [""; 0], "{text}");
        }
    }

    #[test]
    fn masking_leaves_all_else_and_joins_what_overlaps() {
        let text = format!("größer: GITHUB_TOKEN={GITHUB_TOKEN} and {AWS_KEY}, é");
        assert_eq!(Scanner::default().mask(&text), "größer: GITHUB_TOKEN=[secret] and [secret], é");
    }

    #[test]
    fn a_commands_password_is_masked_however_it_is_given() {
        let commands = [
            "PGPASSWORD=tulip psql",
            "mysql -u root -ptulip shop",
            "sshpass -p tulip ssh -p 2222 big",
            "vault login --password=tulip",
            "export DB_PASSWORD=\"tulip\"; MYSQL_PWD=tulip SSHPASS=tulip make",
            r#"curl -d '{"user":"ana","password":"tulip"}' 'api.internal?token=tulip&page=2'"#,
            "echo tulip | docker login --password-stdin",
            "echo 'tulip' | sudo -S ls",
            "psql -c \"ALTER USER shop PASSWORD 'tulip'\"",
            "az login -u ana -p tulip",
            "openssl genrsa -passout pass:tulip",
            "gh secret set DEPLOY --body tulip",
            "deploy --api-key 'tulip' --fast",
            "psql postgres://shop:tulip@localhost/shop",
        ];
        for command in commands {
            assert_eq!(Scanner::default().mask(command), command.replace("tulip", "[secret]"));
        }
        assert_eq!(Scanner::default().mask("curl -u ana:tulip api.internal"), "curl -u [secret] api.internal");
        assert_eq!(
            Scanner::default().mask("cli --password \"three plain words\" go"),
            "cli --password \"[secret]\" go"
        );
        let cut = format!("-----BEGIN PRIVATE KEY-----\n{}", "MIIJQgIBADANBgkqhkiG9w0BAQ\n".repeat(3));
        assert_eq!(Scanner::default().mask(&cut), "-----BEGIN PRIVATE KEY-----[secret]");
        for plain in ["mkdir -p src/new", "docker login --password-stdin", "cli --token $TOKEN", "mysql -p shop"] {
            assert_eq!(Scanner::default().mask(plain), plain);
        }
    }

    #[test]
    fn a_files_secret_is_masked_however_a_tool_shows_it() {
        let texts = [
            format!(r#"{{"keys": "first\n{AWS_KEY}"}}"#),
            "machine git.internal login ana password tulip".into(),
            "     1→machine git.internal\n     2→  login ana\n     3→  password tulip\n".into(),
            "db.internal:5432:*:shop:tulip\n".into(),
            "  POSTGRES_PASSWORD: tulip\n  PORT: 80".into(),
            r#"{"env": "A=1\nDB_PASSWORD=tulip"}"#.into(),
        ];
        for text in texts {
            assert_eq!(Scanner::default().mask(&text), text.replace("tulip", MASK).replace(AWS_KEY, MASK));
        }
        for margin in ["-", "     2→", "2\t"] {
            let lines = format!("\n{margin}MIIJQgIBADANBgkqhkiG9w0BAQ").repeat(3);
            let masked = Scanner::default().mask(&format!("-----BEGIN PRIVATE KEY-----{lines}"));
            assert_eq!(masked, "-----BEGIN PRIVATE KEY-----[secret]");
        }
        for code in ["password = getpass()", "CACHE_KEY = make_key(a)", "password: String,", "at 10:54:32:11:x"] {
            assert_eq!(Scanner::default().mask(code), code);
        }
    }

    #[test]
    fn a_known_value_is_masked_wherever_it_stands() {
        let mut scanner = Scanner::default();
        scanner.learn_from_file("export DB_PASSWORD=\"tulip4ever\" # prod\nPG_PASSWORD=postgres\nREGION=eu-west-1\n");
        scanner.learn_from_file("SMTP_PASS='plain words 4 mail'\r\n");
        assert_eq!(scanner.mask("It is plain words 4 mail."), "It is [secret].");
        scanner.learn("SSH_KEY", "/home/dev/.ssh/id_ed25519");
        let text = "tulip4ever opens postgres in eu-west-1, as does /home/dev/.ssh/id_ed25519";
        assert_eq!(scanner.mask(text), text.replace("tulip4ever", "[secret]"));
    }
}
