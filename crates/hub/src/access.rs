//! The owner's token and the links', and the sign-ins that browsers exchange them for.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use forge_host::files::{self, Lock, MIB};
use forge_model::Timestamp;
use forge_model::access::Who;
use forge_store::sign_ins::Hash;
use forge_store::{Store, StoreError};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::when;

const LAUNCH_PASS_LIFE: Duration = Duration::from_secs(120);

/// A token or sign-in id. It does not print itself, so it cannot reach a log by accident.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub(crate) fn random() -> Result<Self, AccessError> {
        random_hex::<24>().map(Self)
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub(crate) fn hash(&self) -> Hash {
        Sha256::digest(&self.0).into()
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.trim().into())
    }
}

/// For an id that must not be guessed.
pub(crate) fn random_hex<const BYTES: usize>() -> Result<String, AccessError> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(AccessError::Randomness)?;
    Ok(hex::encode(bytes))
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// A browser's two secrets.
#[derive(Debug, Clone)]
pub struct SignIn {
    /// For its cookie.
    pub id: Secret,
    /// For its storage, which no other port can read. Only someone who knows the token can work it out.
    pub page_key: Secret,
    pub who: Who,
}

impl SignIn {
    fn new(id: Secret, token_hash: &[u8], who: Who) -> Self {
        let page_key = Secret(hex::encode(Sha256::digest([b"page:", token_hash, id.0.as_bytes()].concat())));
        Self { id, page_key, who }
    }

    pub fn has_page_key(&self, shown: &Secret) -> bool {
        shown.hash().ct_eq(&self.page_key.hash()).into()
    }
}

/// Why nobody can be let in.
#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("the token file {} cannot be used: {}", file.display(), files::describe(cause))]
    TokenFile { file: PathBuf, cause: io::Error },
    #[error("the system gave no random numbers: {0}")]
    Randomness(getrandom::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Says who holds a token or a sign-in.
#[derive(Debug, Clone)]
pub struct Access {
    token: Secret,
    store: Store,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Debug, Default)]
struct Memory {
    launch_pass: Option<(Hash, Instant)>,
    /// Sign-ins made while the database was unusable. The owner must be able to get in and read why.
    unsaved: HashSet<Hash>,
}

impl Access {
    pub const SIGN_IN_LIFE: Duration = Duration::from_secs(90 * 24 * 3600);

    pub(crate) fn open(file: &Path, store: Store) -> Result<Self, AccessError> {
        let token = read_or_create(file, Secret::random()?)
            .map_err(|cause| AccessError::TokenFile { file: file.into(), cause })?;
        Ok(Self { token, store, memory: Arc::default() })
    }

    pub fn owner_token(&self) -> &Secret {
        &self.token
    }

    pub async fn holder_of_token(&self, shown: &Secret) -> Option<Who> {
        self.holder_of_hash(&shown.hash()).await
    }

    /// While the database cannot be read, only the owner gets in.
    async fn holder_of_hash(&self, shown: &[u8]) -> Option<Who> {
        if shown.ct_eq(&self.token.hash()).into() {
            return Some(Who::Owner);
        }
        let shares = self.store.shares(&when::moment()).await.ok()?.into_iter();
        shares.fold(None, |found, (share, own)| if shown.ct_eq(&own).into() { Some(Who::Guest(share)) } else { found })
    }

    /// For an agent's MCP client. It tells nothing of the owner's token, and changes with it.
    pub fn agent_token(&self) -> Secret {
        Secret(hex::encode(Sha256::digest(format!("agent:{}", self.token.0))))
    }

    pub fn is_agent_token(&self, shown: &Secret) -> bool {
        shown.hash().ct_eq(&self.agent_token().hash()).into()
    }

    /// A stand-in for the token that signs in once. A browser's command line is visible to other users, so it gets this.
    pub fn issue_launch_pass(&self) -> Result<Secret, AccessError> {
        let pass = Secret::random()?;
        self.memory().launch_pass = Some((pass.hash(), Instant::now()));
        Ok(pass)
    }

    /// Exchanges a token for a sign-in, or gives `None` if the token is wrong.
    /// A browser whose `current` sign-in is by that token keeps it, so that its open tabs end with the one sign-out.
    pub async fn sign_in(&self, shown: &Secret, current: Option<&Secret>) -> Result<Option<SignIn>, AccessError> {
        let is_the_pass =
            |(pass, issued): &mut (Hash, Instant)| *pass == shown.hash() && issued.elapsed() < LAUNCH_PASS_LIFE;
        let has_the_pass = self.memory().launch_pass.take_if(is_the_pass).is_some();
        let token = if has_the_pass { self.token.hash() } else { shown.hash() };
        let Some(who) = self.holder_of_hash(&token).await else { return Ok(None) };
        if let Some(id) = current
            && let Some(kept) = self.find_sign_in(id).await.filter(|kept| kept.who == who)
        {
            return Ok(Some(kept));
        }
        let id = Secret::random()?;
        let expires_at = Timestamp::now().checked_add(Self::SIGN_IN_LIFE).unwrap_or(Timestamp::MAX);
        if let Err(error) = self.store.add_sign_in(&id.hash(), &token, expires_at).await {
            if who != Who::Owner {
                return Err(error.into());
            }
            tracing::warn!("a sign-in will last only until FORGE stops: {error}");
            self.memory().unsaved.insert(id.hash());
        }
        Ok(Some(SignIn::new(id, &token, who)))
    }

    pub async fn find_sign_in(&self, id: &Secret) -> Option<SignIn> {
        if self.memory().unsaved.contains(&id.hash()) {
            return Some(SignIn::new(id.clone(), &self.token.hash(), Who::Owner));
        }
        // One that would outlast its life was made while the clock was ahead.
        let now = Timestamp::now();
        let ends = now..now.checked_add(Self::SIGN_IN_LIFE + Duration::from_hours(24)).ok()?;
        let token = self.store.token_of_sign_in(&id.hash(), ends).await.ok()??;
        Some(SignIn::new(id.clone(), &token, self.holder_of_hash(&token).await?))
    }

    pub async fn sign_out(&self, id: &Secret) -> Result<(), StoreError> {
        if self.memory().unsaved.remove(&id.hash()) {
            return Ok(());
        }
        self.store.remove_sign_in(&id.hash()).await
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The hash of the one in the file, if there is one.
pub(crate) fn owners_token(environment: &forge_settings::Environment) -> Option<Hash> {
    files::read_text(&environment.token_file(), MIB).ok().map(|text| Secret::from(text.as_str()).hash())
}

pub(crate) fn read_or_create(file: &Path, fresh: Secret) -> io::Result<Secret> {
    files::create_private_folder(file.parent().unwrap_or(file))?;
    let _two_servers_agree = Lock::wait_for(&file.with_extension("lock"))?;
    let token = match files::read_optional_text(file, MIB)?.filter(|text| !text.trim().is_empty()) {
        Some(text) => Secret::from(text.as_str()),
        None => files::replace(file, format!("{}\n", fresh.reveal()).as_bytes()).map(|()| fresh)?,
    };
    if fs::metadata(file)?.permissions().mode() & 0o077 != 0 {
        fs::set_permissions(file, fs::Permissions::from_mode(0o600))?;
    }
    Ok(token)
}

#[cfg(test)]
mod tests {
    use forge_testkit::Scratch;

    use super::*;

    fn open(scratch: &Scratch) -> Access {
        Access::open(&scratch.path("forge/token"), Store::at(scratch.path("forge/forge.db"))).unwrap()
    }

    #[tokio::test]
    async fn a_sign_in_outlasts_a_restart_but_not_its_token() {
        let scratch = Scratch::default();
        let first = open(&scratch);
        let id = first.sign_in(first.owner_token(), None).await.unwrap().unwrap().id;
        assert_eq!(first.holder_of_token(&id).await, None);
        assert_eq!(open(&scratch).find_sign_in(&id).await.map(|found| found.who), Some(Who::Owner));

        fs::remove_file(scratch.path("forge/token")).unwrap();
        assert_eq!(open(&scratch).find_sign_in(&id).await.map(|found| found.who), None);
    }

    #[tokio::test]
    async fn a_launch_pass_works_once_and_only_to_sign_in() {
        let scratch = Scratch::default();
        let access = open(&scratch);
        let pass = access.issue_launch_pass().unwrap();
        assert_eq!(access.holder_of_token(&pass).await, None);
        assert!(access.sign_in(&"wrong".into(), None).await.unwrap().is_none());
        assert!(access.sign_in(&pass, None).await.unwrap().is_some());
        assert!(access.sign_in(&pass, None).await.unwrap().is_none());
    }

    #[tokio::test]
    async fn the_owner_can_sign_in_without_a_database() {
        let scratch = Scratch::default();
        scratch.write("forge/forge.db", "damaged beyond all repair");
        let access = open(&scratch);
        let id = access.sign_in(access.owner_token(), None).await.unwrap().unwrap().id;
        assert_eq!(access.find_sign_in(&id).await.map(|found| found.who), Some(Who::Owner));
        access.sign_out(&id).await.unwrap();
        assert_eq!(access.find_sign_in(&id).await.map(|found| found.who), None);
    }

    #[tokio::test]
    async fn a_token_file_is_made_private_and_an_empty_one_lets_nobody_in() {
        let scratch = Scratch::default();
        let file = scratch.write("forge/token", "\n");
        assert_eq!(open(&scratch).holder_of_token(&"".into()).await, None);
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

        scratch.write("forge/token", "\u{feff}chosen-by-hand\r\n");
        assert_eq!(open(&scratch).holder_of_token(&"chosen-by-hand".into()).await, Some(Who::Owner));
    }
}
