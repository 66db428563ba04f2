//! Where things are, as the environment variables say.

use std::path::{Path, PathBuf};

use forge_agents::{launch, programs};
use forge_host::files;
use forge_host::process::Variables;
use forge_model::worker::Agent;

/// Why FORGE cannot start here.
#[derive(Debug, thiserror::Error)]
pub enum EnvironmentError {
    #[error("HOME is not set, so FORGE cannot tell where its files and the agents' logs are")]
    NoHome,
    #[error("the folder {} cannot be read: {}", folder.display(), files::describe(cause))]
    Folder { folder: PathBuf, cause: std::io::Error },
}

impl EnvironmentError {
    pub fn unreadable(folder: &Path, cause: std::io::Error) -> Self {
        Self::Folder { folder: folder.into(), cause }
    }
}

/// A process's variables and folders.
#[derive(Debug, Clone)]
pub struct Environment {
    pub variables: Variables,
    pub home: PathBuf,
    pub forge_home: PathBuf,
    pub current_folder: PathBuf,
    /// Whom an action is for, if not whoever started this process.
    pub actor: Option<String>,
}

impl Environment {
    pub fn of_this_process() -> Result<Self, EnvironmentError> {
        let current_folder =
            std::env::current_dir().map_err(|cause| EnvironmentError::unreadable(".".as_ref(), cause))?;
        Self::new(Variables::of_this_process(), current_folder)
    }

    pub fn new(variables: Variables, current_folder: PathBuf) -> Result<Self, EnvironmentError> {
        let home = PathBuf::from(variables.get("HOME").ok_or(EnvironmentError::NoHome)?);
        let mut environment = Self { variables, forge_home: home.join(".forge"), home, current_folder, actor: None };
        if let Some(forge_home) = environment.path_in("FORGE_HOME") {
            environment.forge_home = forge_home;
        }
        Ok(environment)
    }

    /// An absolute path for one that a person wrote, with `~` expanded.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.resolve_from(&self.current_folder, path)
    }

    pub fn resolve_from(&self, base: &Path, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| self.home.join(rest)).components().collect()
    }

    pub fn config_file(&self) -> PathBuf {
        self.forge_home.join("config.yaml")
    }

    /// What was set on the Settings page.
    pub fn page_settings_file(&self) -> PathBuf {
        self.forge_home.join("settings.json")
    }

    pub fn views_folder(&self) -> PathBuf {
        self.forge_home.join("views")
    }

    pub fn push_key_file(&self) -> PathBuf {
        self.forge_home.join("push-key")
    }

    pub fn prices_file(&self) -> PathBuf {
        self.forge_home.join("prices.json")
    }

    pub fn subscriptions_file(&self) -> PathBuf {
        self.forge_home.join("subscriptions.yaml")
    }

    pub fn accounts_file(&self) -> PathBuf {
        self.forge_home.join("accounts.json")
    }

    pub fn address_file(&self) -> PathBuf {
        self.forge_home.join("address")
    }

    pub fn token_file(&self) -> PathBuf {
        self.forge_home.join("token")
    }

    pub fn database_file(&self) -> PathBuf {
        self.forge_home.join("forge.db")
    }

    pub fn shown_workspaces_file(&self) -> PathBuf {
        self.forge_home.join("shown-workspaces.json")
    }

    pub fn bd_version_file(&self) -> PathBuf {
        self.forge_home.join("bd-version")
    }

    pub fn exports_folder(&self) -> PathBuf {
        self.forge_home.join("exports")
    }

    pub fn chat_folder(&self) -> PathBuf {
        self.forge_home.join("chat")
    }

    /// The name that changes are made in.
    pub fn actor(&self) -> String {
        let name = ["FORGE_ACTOR", "USER", "LOGNAME"].into_iter().find_map(|variable| self.variables.get(variable));
        self.actor.clone().unwrap_or_else(|| name.map_or("owner".into(), |name| name.to_string_lossy().into()))
    }

    pub fn tmux_socket(&self) -> Option<PathBuf> {
        self.path_in("FORGE_TMUX_SOCKET")
    }

    /// The agents that FORGE can start and that are on `PATH`, each with its program.
    pub fn installed_agents(&self) -> Vec<(Agent, PathBuf)> {
        let program = |agent| self.variables.find(programs::of(agent).command_line().command);
        launch::all().filter_map(|(agent, _)| Some((agent, program(agent)?))).collect()
    }

    /// This program's file.
    pub fn own_path(&self) -> String {
        let path = std::env::current_exe().map_or("forge".into(), |path| path.display().to_string());
        // Linux adds this once the file has been replaced by an upgrade.
        path.trim_end_matches(" (deleted)").into()
    }

    /// With links resolved, as git and the agents will name the folders in it.
    pub fn real_forge_home(&self) -> PathBuf {
        self.forge_home.canonicalize().unwrap_or_else(|_| self.forge_home.clone())
    }

    /// The folders in `FORGE_WORKSPACES`.
    pub fn workspace_folders(&self) -> Vec<PathBuf> {
        let listed = self.variables.get("FORGE_WORKSPACES").into_iter().flat_map(std::env::split_paths);
        listed.filter(|folder| !folder.as_os_str().is_empty()).map(|folder| self.resolve(&folder)).collect()
    }

    /// The current folder, or the project that `BEADS_DIR` sends the trackers to.
    pub fn default_workspace(&self) -> PathBuf {
        let store = self.path_in("BEADS_DIR").filter(|store| store.is_dir());
        store.as_deref().and_then(Path::parent).unwrap_or(&self.current_folder).into()
    }

    pub(crate) fn path_in(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).map(|value| self.resolve(Path::new(value)))
    }
}
