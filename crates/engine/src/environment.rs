//! Where things are, as the environment variables say.

use std::path::{Path, PathBuf};

use forge_agents::Homes;
use forge_agents::claude::ConfigFolder;
use forge_costs::Root;
use forge_host::process::Variables;
use forge_runs::Shelf;
use forge_tasks::Location;
use forge_workers::Tmux;
use forge_workers::hook::HookError;

use crate::StartError;

#[derive(Debug, Clone)]
pub struct Environment {
    pub variables: Variables,
    pub home: PathBuf,
    pub forge_home: PathBuf,
    pub current_folder: PathBuf,
    /// The name of the link that is in use, if it is not the owner who asks.
    pub guest: Option<String>,
}

impl Environment {
    pub fn of_this_process() -> Result<Self, StartError> {
        let current_folder =
            std::env::current_dir().map_err(|cause| StartError::Folder { folder: ".".into(), cause })?;
        Self::new(Variables::of_this_process(), current_folder)
    }

    pub fn new(variables: Variables, current_folder: PathBuf) -> Result<Self, StartError> {
        let home = PathBuf::from(variables.get("HOME").ok_or(StartError::NoHome)?);
        let mut environment = Self { variables, forge_home: home.join(".forge"), home, current_folder, guest: None };
        if let Some(forge_home) = environment.path_in("FORGE_HOME") {
            environment.forge_home = forge_home;
        }
        Ok(environment)
    }

    /// An absolute path for one that a person wrote, with `~` expanded.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.resolve_from(&self.current_folder, path)
    }

    pub(crate) fn resolve_from(&self, base: &Path, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| self.home.join(rest)).components().collect()
    }

    pub fn config_file(&self) -> PathBuf {
        self.forge_home.join("config.yaml")
    }

    pub fn prices_file(&self) -> PathBuf {
        self.forge_home.join("prices.json")
    }

    pub fn subscriptions_file(&self) -> PathBuf {
        self.forge_home.join("subscriptions.yaml")
    }

    pub(crate) fn address_file(&self) -> PathBuf {
        self.forge_home.join("address")
    }

    pub fn token_file(&self) -> PathBuf {
        self.forge_home.join("token")
    }

    pub fn database_file(&self) -> PathBuf {
        self.forge_home.join("forge.db")
    }

    pub(crate) fn exports_folder(&self) -> PathBuf {
        self.forge_home.join("exports")
    }

    pub(crate) fn chat_folder(&self) -> PathBuf {
        self.forge_home.join("chat")
    }

    pub fn status_folder(&self) -> PathBuf {
        self.forge_home.join(forge_workers::STATUS_FOLDER)
    }

    /// The name that changes are made in.
    pub fn actor(&self) -> String {
        let name = ["FORGE_ACTOR", "USER", "LOGNAME"].into_iter().find_map(|variable| self.variables.get(variable));
        self.guest.clone().unwrap_or_else(|| name.map_or("owner".into(), |name| name.to_string_lossy().into()))
    }

    /// The store that a tracker's command would use here.
    pub fn store_here(&self) -> Option<Location> {
        forge_tasks::locate(&self.default_workspace())
    }

    pub fn tmux_socket(&self) -> Option<PathBuf> {
        self.path_in("FORGE_TMUX_SOCKET")
    }

    pub fn tmux(&self) -> Tmux {
        Tmux::new(self.variables.clone(), self.tmux_socket())
    }

    pub(crate) fn agent_homes(&self) -> Homes {
        Homes {
            claude: ConfigFolder::all(self.path_in("CLAUDE_CONFIG_DIR"), &self.home),
            codex: self.path_in("CODEX_HOME").unwrap_or_else(|| self.home.join(".codex")),
            gemini: self.path_in("GEMINI_CLI_HOME").unwrap_or_else(|| self.home.clone()).join(".gemini"),
            opencode: self.path_in("XDG_DATA_HOME").unwrap_or_else(|| self.home.join(".local/share")).join("opencode"),
        }
    }

    /// Notes what an agent has told its hook.
    pub fn record_hook(&self, input: &[u8]) -> Result<(), HookError> {
        forge_workers::hook::record(&self.forge_home.join(forge_workers::HOOKS_FOLDER), input)
    }

    pub(crate) fn own_path(&self) -> String {
        let path = std::env::current_exe().map_or("forge".into(), |path| path.display().to_string());
        // Linux adds this once the file has been replaced by an upgrade.
        path.trim_end_matches(" (deleted)").into()
    }

    /// How a shell runs this program. Others are called `forge` too, so it is the full path.
    pub fn own_command(&self) -> String {
        forge_workers::launch::quoted(&self.own_path())
    }

    /// With links resolved, as git and the agents will name the folders in it.
    pub(crate) fn real_forge_home(&self) -> PathBuf {
        self.forge_home.canonicalize().unwrap_or_else(|_| self.forge_home.clone())
    }

    pub fn shelf(&self) -> Shelf {
        Shelf::at(self.forge_home.join("runs"))
    }

    pub(crate) fn log_roots(&self) -> Vec<Root> {
        Root::all(&self.agent_homes(), &self.forge_home)
    }

    /// The folders in `FORGE_WORKSPACES`.
    pub(crate) fn workspace_folders(&self) -> Vec<PathBuf> {
        let listed = self.variables.get("FORGE_WORKSPACES").into_iter().flat_map(std::env::split_paths);
        listed.filter(|folder| !folder.as_os_str().is_empty()).map(|folder| self.resolve(&folder)).collect()
    }

    /// The current folder, or the project that `BEADS_DIR` sends the trackers to.
    pub(crate) fn default_workspace(&self) -> PathBuf {
        let store = self.path_in("BEADS_DIR").filter(|store| store.is_dir());
        store.as_deref().and_then(Path::parent).unwrap_or(&self.current_folder).into()
    }

    fn path_in(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).map(|value| self.resolve(Path::new(value)))
    }
}
