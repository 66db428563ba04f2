//! Where a server's token comes from, and keeping it from all else that a run starts.

use std::fmt;

use forge_host::files;
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::ServerSetting;

const OF_GITEA: [&str; 2] = ["GITEA_TOKEN", "FORGEJO_TOKEN"];
/// Those that `gh` reads, and those for Gitea and Forgejo.
pub const TOKEN_VARIABLES: [&str; 6] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", OF_GITEA[0], OF_GITEA[1]];
/// It has the token that is in use, wherever that came from, for git's helper and for the scanner of secrets.
pub(crate) const OWN_TOKEN_VARIABLE: &str = "FORGE_SERVER_TOKEN";

pub(crate) fn without_tokens(variables: &Variables) -> Variables {
    variables.without(&TOKEN_VARIABLES).without(&[OWN_TOKEN_VARIABLE])
}

/// A token, or a user's password. It does not print itself.
#[derive(Clone)]
pub(super) struct Credential {
    pub user: Option<String>,
    pub secret: String,
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential")
    }
}

/// The credential for a Gitea or a Forgejo, and where it was found. Those that are for this one server come first.
pub(super) fn for_gitea(
    server: &str,
    setting: Option<&ServerSetting>,
    in_the_url: Option<Credential>,
    variables: &Variables,
) -> Result<(Credential, String), Refusal> {
    let token = |text: &str, source: String| {
        let secret = text.trim().to_owned();
        if secret.is_empty() || !secret.chars().all(|c| c.is_ascii_graphic()) {
            refuse!("{source} does not hold just a token");
        }
        Ok((Credential { user: None, secret }, source))
    };
    if let Some(file) = setting.and_then(|setting| setting.token_file.as_ref()) {
        let text = files::read_text(file, 4_096)
            .or_else(|error| refuse!("{} cannot be read: {}", file.display(), files::describe(&error)))?;
        return token(&text, file.display().to_string());
    }
    if let Some(credential) = in_the_url {
        return Ok((credential, "the remote's URL".into()));
    }
    match OF_GITEA.into_iter().find_map(|name| Some((name, variables.get(name)?))) {
        Some((name, value)) => token(&value.to_string_lossy(), name.into()),
        None => refuse!("There is no token for {server}; set GITEA_TOKEN, or its `token_file` in config.yaml"),
    }
}
