//! What a remote's URL says: which server, which repository, and any credentials.

use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::ServerSetting;
use percent_encoding::percent_decode_str;
use url::Url;

use super::tokens::Credential;
use crate::git::Git;

#[derive(Debug, Clone)]
pub(super) struct Address {
    /// Of the server's pages, with no slash at its end.
    pub server: String,
    /// As `owner/name`.
    pub repository: String,
    /// The URL without its credentials, if git speaks HTTP to it.
    pub over_http: Option<String>,
    pub credential: Option<Credential>,
}

impl Address {
    /// That of a remote, for fetching or for pushing. The error never quotes the URL, which may hold a password.
    pub async fn of(git: &Git, remote: &str, is_for_push: bool, listed: &[ServerSetting]) -> Result<Self, Refusal> {
        let words = ["remote", "get-url", if is_for_push { "--push" } else { "--no-push" }, "--", remote];
        let Ok(rewritten) = git.ask(&words).await else { refuse!("The repository has no remote {remote}") };
        if let Some(address) = Self::parse(&rewritten, listed) {
            return Ok(address);
        }
        // `insteadOf` can lead to a mirror on a disk, which takes no credentials.
        let as_written = git.ask(&["config", "--get", &format!("remote.{remote}.url")]).await.unwrap_or_default();
        match Self::parse(&as_written, listed) {
            Some(address) => Ok(Self { over_http: None, ..address }),
            None => refuse!("The remote {remote} is not on a server, so no pull request can be opened there"),
        }
    }

    fn parse(text: &str, listed: &[ServerSetting]) -> Option<Self> {
        let mut url = match text.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(text).ok()?,
            (host, path) if !host.contains('/') => Url::parse(&format!("ssh://{host}/{path}")).ok()?,
            _ => return None,
        };
        let host = url.host_str()?.to_lowercase();
        let mut parts: Vec<String> = url.path_segments()?.filter(|part| !part.is_empty()).map(Into::into).collect();
        let name = parts.pop()?;
        let repository = format!("{}/{}", parts.pop()?, name.strip_suffix(".git").unwrap_or(&name));
        if !repository.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
            return None;
        }
        if !matches!(url.scheme(), "http" | "https") {
            return Some(Self { server: pages_of(&host, listed), repository, over_http: None, credential: None });
        }
        let credential = credential_in(&url);
        url.set_username("").and(url.set_password(None)).ok()?;
        let server = [url.origin().ascii_serialization()].into_iter().chain(parts).collect::<Vec<_>>().join("/");
        Some(Self { server, repository, over_http: Some(url.into()), credential })
    }

    pub fn is_the_same_as(&self, server: &str, repository: &str) -> bool {
        self.server == server && self.repository.eq_ignore_ascii_case(repository)
    }
}

pub(super) fn host_of(server: &str) -> String {
    Url::parse(server).ok().and_then(|url| url.host_str().map(Into::into)).unwrap_or_default()
}

/// The address of the pages of the server that SSH knows by this name.
fn pages_of(ssh_host: &str, listed: &[ServerSetting]) -> String {
    let is_it = |server: &&ServerSetting| {
        server.ssh_host.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(ssh_host))
            || host_of(&server.url) == ssh_host
    };
    match listed.iter().find(is_it) {
        Some(server) => server.url.clone(),
        None if ssh_host == "ssh.github.com" => "https://github.com".into(),
        None => format!("https://{ssh_host}"),
    }
}

fn credential_in(url: &Url) -> Option<Credential> {
    /// No token is shorter, and few names are this long.
    const SHORTEST_TOKEN: usize = 32;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let user = decoded(url.username());
    match url.password().map(decoded).filter(|password| password != "x-oauth-basic") {
        Some(secret) => Some(Credential { user: Some(user), secret }),
        None => (user.len() >= SHORTEST_TOKEN).then_some(Credential { user: None, secret: user }),
    }
}

#[cfg(test)]
mod tests {
    use forge_model::run::ServerKind;

    use super::*;

    #[test]
    fn each_form_of_url_gives_its_server_and_no_credentials() {
        let listed = [ServerSetting {
            url: "https://git.example.com:3000/code".into(),
            kind: ServerKind::Gitea,
            ssh_host: Some("work".into()),
            token_file: None,
        }];
        let read = |text| Address::parse(text, &listed).map(|found| format!("{} {}", found.server, found.repository));
        let cases = [
            ("git@github.com:team/shop.git", "https://github.com team/shop"),
            ("ssh://git@ssh.github.com:443/team/shop", "https://github.com team/shop"),
            ("https://github.com/team/shop.js/", "https://github.com team/shop.js"),
            ("work:team/shop.git", "https://git.example.com:3000/code team/shop"),
            ("ssh://git@git.example.com:2222/team/shop.git", "https://git.example.com:3000/code team/shop"),
            ("http://me:p%40ss@localhost:3000/code/team/shop.git", "http://localhost:3000/code team/shop"),
        ];
        for (text, expected) in cases {
            assert_eq!(read(text).as_deref(), Some(expected), "{text}");
        }
        for text in ["/srv/git/team/shop.git", "../a:b/c", "file:///srv/team/shop", "https://example.com/shop", ""] {
            assert_eq!(read(text), None, "{text}");
        }
        let with_a_password = Address::parse("http://me:p%40ss@localhost/team/shop.git", &[]).unwrap();
        assert_eq!(with_a_password.over_http.unwrap(), "http://localhost/team/shop.git");
        assert_eq!(with_a_password.credential.unwrap().secret, "p@ss");
    }
}
