//! Runs git, and reads its answers.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use forge_host::files::{self, Lock, MIB};
use forge_host::process::{self, Limits, Output, Variables};
use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::ids::{CommitId, TreeId};
use forge_model::refuse;
use tokio::process::Command;

use crate::journal::unusable;

/// Hooks run in some of these commands.
const LIMITS: Limits = Limits { deadline: Duration::from_mins(10), output_bytes: 256 * MIB };
/// Settings of the user's that would make a command do more than it says, or leave a process behind.
const PLAIN: [&str; 5] =
    ["core.quotePath=false", "submodule.recurse=false", "rerere.enabled=false", "gc.auto=0", "maintenance.auto=false"];
/// So many paths fit on any system's command line.
const PATHS_AT_ONCE: usize = 200;

/// Git in one folder.
#[derive(Debug, Clone)]
pub struct Git {
    pub(crate) variables: Variables,
    pub folder: PathBuf,
    settings: Vec<String>,
}

/// A file or a submodule in a commit.
#[derive(Debug)]
pub(crate) struct TreeEntry {
    pub id: String,
    /// `None` for a submodule.
    pub size: Option<u64>,
}

#[derive(Debug)]
pub(crate) struct Worktree {
    pub folder: PathBuf,
    pub branch: Option<String>,
}

/// What is in a worktree and not in its index. A folder stands for all of it if it is ignored, or is a repository.
#[derive(Debug, Default)]
pub(crate) struct Strays {
    pub untracked: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
}

pub(crate) fn all_it_said(output: Output) -> String {
    let text = forge_agents::screen::plain(&(files::decode(output.stdout) + &output.stderr));
    text[text.ceil_char_boundary(text.len().saturating_sub(6_000))..].trim().into()
}

fn path_from(bytes: &[u8]) -> PathBuf {
    Path::new(OsStr::from_bytes(bytes)).components().collect()
}

impl Git {
    pub fn at(variables: &Variables, folder: impl Into<PathBuf>) -> Self {
        // A hook that starts FORGE would pass these on.
        let variables = variables.without(&["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]);
        Self { variables, folder: folder.into(), settings: PLAIN.map(Into::into).into() }
    }

    pub(crate) fn in_folder(&self, folder: impl AsRef<Path>) -> Self {
        Self { folder: self.folder.join(folder), ..self.clone() }
    }

    /// `setting` is as `git -c` takes it.
    pub(crate) fn with(&self, setting: &str) -> Self {
        Self { settings: [&self.settings[..], &[setting.into()]].concat(), ..self.clone() }
    }

    pub(crate) fn without_hooks(&self) -> Self {
        self.with("core.hooksPath=/dev/null")
    }

    /// For a worktree, where a relative path to the hooks that leads into `.git` or out of the checkout would find none.
    pub(crate) async fn with_hooks_of(&self, checkout: &Self) -> Result<Self, Refusal> {
        let hooks = PathBuf::from(checkout.ask(&["config", "--get", "core.hooksPath"]).await.unwrap_or_default());
        let hooks = hooks.strip_prefix(".").unwrap_or(&hooks);
        if !hooks.starts_with(".git") && !hooks.starts_with("..") {
            return Ok(self.clone());
        }
        Ok(self.with(&format!("core.hooksPath={}", checkout.top().await?.folder.join(hooks).display())))
    }

    /// For a command that makes a commit, on a machine where git may have been given no name.
    pub(crate) async fn as_someone(&self) -> Self {
        match self.ask(&["var", "GIT_COMMITTER_IDENT"]).await {
            Ok(_) => self.clone(),
            Err(_) => self.with("user.name=FORGE").with("user.email=forge@localhost"),
        }
    }

    fn command(&self, words: &[&str]) -> Result<Command, Refusal> {
        let mut git = self.variables.command("git").map_err(Refusal::new)?;
        git.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0").arg("-C").arg(&self.folder);
        git.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(words);
        Ok(git)
    }

    pub(crate) async fn try_to(&self, words: &[&str]) -> Result<Output, Refusal> {
        process::run(&mut self.command(words)?, LIMITS).await.map_err(Refusal::new)
    }

    /// Git holds the lock too, so it is not free before git has ended even if this process is killed.
    pub(crate) async fn try_holding(&self, lock: &Lock, words: &[&str]) -> Result<Output, Refusal> {
        let input = Stdio::from(lock.share().map_err(|error| unusable(&self.folder, &error))?);
        process::run_with_input(&mut self.command(words)?, input, LIMITS).await.map_err(Refusal::new)
    }

    /// `paths` follow `--`, and are taken as they are.
    pub(crate) async fn bytes(&self, words: &[&str], paths: &[PathBuf]) -> Result<Vec<u8>, Refusal> {
        let mut git = self.command(words)?;
        if !paths.is_empty() {
            git.env("GIT_LITERAL_PATHSPECS", "1").arg("--").args(paths);
        }
        match process::run(&mut git, LIMITS).await.map_err(Refusal::new)? {
            output if output.status.success() => Ok(output.stdout),
            output => refuse!("git {} failed: {}", words[0], shorten(&all_it_said(output), 600)),
        }
    }

    pub(crate) async fn ask(&self, words: &[&str]) -> Result<String, Refusal> {
        Ok(files::decode(self.bytes(words, &[]).await?).trim_end().into())
    }

    pub(crate) async fn lines(&self, words: &[&str]) -> Result<Vec<String>, Refusal> {
        Ok(self.ask(words).await?.lines().map(Into::into).collect())
    }

    /// The answer of a command that has `-z` among its words.
    pub(crate) async fn paths(&self, words: &[&str]) -> Result<Vec<PathBuf>, Refusal> {
        let listed = self.bytes(words, &[]).await?;
        Ok(listed.split(|&byte| byte == 0).filter(|path| !path.is_empty()).map(path_from).collect())
    }

    /// With no paths it does nothing.
    pub(crate) async fn for_each(&self, words: &[&str], paths: &[PathBuf]) -> Result<(), Refusal> {
        for some in paths.chunks(PATHS_AT_ONCE) {
            self.bytes(words, some).await?;
        }
        Ok(())
    }

    /// The files that `git diff` finds with these arguments. A renamed one is there under both names.
    pub(crate) async fn differing(&self, arguments: &[&str]) -> Result<Vec<PathBuf>, Refusal> {
        let usual = ["diff", "--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules=dirty"];
        self.paths(&[&usual, arguments, &["--"]].concat()).await
    }

    /// The worktree's files that differ from a commit, or with none from the index.
    /// Git also lists one that was committed with other line ends than its attributes ask for, although it is untouched.
    pub(crate) async fn edited(&self, commit: Option<&str>) -> Result<Vec<PathBuf>, Refusal> {
        let usual =
            ["diff", "--raw", "--no-abbrev", "-z", "--no-renames", "--no-relative", "--ignore-submodules=dirty"];
        let mut edited = self.differing(commit.as_slice()).await?;
        let listed = self.bytes(&[&usual, commit.as_slice(), &["--"]].concat(), &[]).await?;
        let fields: Vec<&[u8]> = listed.split(|&byte| byte == 0).collect();
        let with_its_blob = |[facts, path]: &[&[u8]; 2]| {
            let facts: Vec<&str> = str::from_utf8(facts).ok()?.trim_start_matches(':').split(' ').collect();
            let [old_mode, mode, blob, _, "M"] = facts[..] else { return None };
            (old_mode == mode && mode.starts_with("100")).then(|| (path_from(path), blob.to_owned()))
        };
        let (paths, blobs): (Vec<PathBuf>, Vec<String>) = fields.as_chunks().0.iter().filter_map(with_its_blob).unzip();
        let mut untouched = HashSet::new();
        for (paths, blobs) in paths.chunks(PATHS_AT_ONCE).zip(blobs.chunks(PATHS_AT_ONCE)) {
            let now = files::decode(self.bytes(&["hash-object", "--no-filters"], paths).await?);
            let same = paths.iter().zip(blobs).zip(now.lines()).filter(|((_, before), now)| before == now);
            untouched.extend(same.map(|((path, _), _)| path));
        }
        edited.retain(|path| !untouched.contains(path));
        Ok(edited)
    }

    pub(crate) async fn worktrees(&self) -> Result<Vec<Worktree>, Refusal> {
        let worktree = |record: &str| {
            let field = |name| record.lines().find_map(|line| line.strip_prefix(name));
            Some(Worktree { folder: field("worktree ")?.into(), branch: field("branch refs/heads/").map(Into::into) })
        };
        Ok(self.ask(&["worktree", "list", "--porcelain"]).await?.split("\n\n").filter_map(worktree).collect())
    }

    /// Whether these revisions have a commit that none of the others has.
    pub(crate) async fn has_more_than(&self, revisions: &[&str], others: &[&str]) -> Result<bool, Refusal> {
        let words = [&["rev-list", "--ignore-missing", "--max-count=1"], revisions, &["--not"], others, &["--"]];
        Ok(!self.ask(&words.concat()).await?.is_empty())
    }

    pub(crate) async fn conflicts(&self) -> Result<Vec<String>, Refusal> {
        self.lines(&["diff", "--name-only", "--diff-filter=U"]).await
    }

    pub(crate) async fn strays(&self) -> Result<Strays, Refusal> {
        let words = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"];
        let mut strays = Strays::default();
        for line in self.bytes(&words, &[]).await?.split(|&byte| byte == 0) {
            strays.untracked.extend(line.strip_prefix(b"?? ").map(path_from));
            strays.ignored.extend(line.strip_prefix(b"!! ").map(path_from));
        }
        Ok(strays)
    }

    /// By their paths from the top of the repository.
    pub(crate) async fn entries(&self, tree: &str) -> Result<HashMap<PathBuf, TreeEntry>, Refusal> {
        let listed = self.bytes(&["ls-tree", "-r", "-l", "-z", "--full-tree", tree], &[]).await?;
        let entry = |line: &[u8]| {
            let (facts, path) = line.split_at(line.iter().position(|&byte| byte == b'\t')?);
            let mut facts = str::from_utf8(facts).ok()?.split_whitespace().skip(2);
            Some((path_from(&path[1..]), TreeEntry { id: facts.next()?.into(), size: facts.next()?.parse().ok() }))
        };
        Ok(listed.split(|&byte| byte == 0).filter_map(entry).collect())
    }

    pub async fn commit_of(&self, name: &str) -> Option<CommitId> {
        self.ask(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).await.ok().map(Into::into)
    }

    pub(crate) async fn tree_of(&self, commit: &CommitId) -> Result<TreeId, Refusal> {
        Ok(self.ask(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await?.into())
    }

    pub(crate) async fn message_of(&self, commit: &CommitId) -> Result<String, Refusal> {
        self.ask(&["log", "--no-show-signature", "-1", "--format=%B", commit.as_str(), "--"]).await
    }

    pub async fn tip_of(&self, branch: &str) -> Option<CommitId> {
        self.commit_of(&format!("refs/heads/{branch}")).await
    }

    pub async fn has_branch(&self, branch: &str) -> bool {
        self.tip_of(branch).await.is_some()
    }

    pub(crate) async fn is_ancestor(&self, commit: &CommitId, of: &CommitId) -> Result<bool, Refusal> {
        Ok(self.try_to(&["merge-base", "--is-ancestor", commit.as_str(), of.as_str()]).await?.status.success())
    }

    /// Where git keeps this file, such as `index.lock` or `hooks`, for this worktree.
    pub(crate) async fn own_file(&self, name: &str) -> Result<PathBuf, Refusal> {
        Ok(self.folder.join(self.ask(&["rev-parse", "--git-path", name]).await?))
    }

    /// The git folder that all of its repository's worktrees share.
    pub async fn repository(&self) -> Result<PathBuf, Refusal> {
        let common = self.folder.join(self.ask(&["rev-parse", "--git-common-dir"]).await?);
        common.canonicalize().map_err(|error| unusable(&common, &error))
    }

    /// Git at the top of this worktree.
    pub async fn top(&self) -> Result<Self, Refusal> {
        Ok(self.in_folder(self.ask(&["rev-parse", "--show-toplevel"]).await?))
    }

    /// Whether this is in a worktree that was added to a repository.
    pub async fn is_linked(&self) -> bool {
        self.own_file("commondir").await.is_ok_and(|file| file.exists())
    }

    /// The top of the checkout that the others were added to.
    pub async fn main_checkout(&self) -> Result<PathBuf, Refusal> {
        let all = self.worktrees().await?;
        let first = all.into_iter().find(|one| one.folder.join(".git").exists());
        first.map_or_else(|| refuse!("{} is in no checkout", self.folder.display()), |one| Ok(one.folder))
    }

    /// This folder's path from the top.
    pub async fn prefix(&self) -> Result<PathBuf, Refusal> {
        Ok(path_from(self.ask(&["rev-parse", "--show-prefix"]).await?.as_bytes()))
    }

    /// One FORGE process at a time adds or removes a repository's worktrees.
    pub(crate) async fn turn(&self) -> Result<Lock, Refusal> {
        let repository = self.repository().await?;
        Lock::on_folder(&repository, LIMITS.deadline).await.map_err(|error| unusable(&repository, &error))
    }

    /// Runs one of the project's hooks as git would, from the top of a worktree. It gives what the hook said if that objects.
    pub(crate) async fn objection_of(&self, hook: &str, argument: Option<&Path>) -> Result<Option<String>, Refusal> {
        let script = self.own_file("hooks").await?.join(hook);
        if !process::is_executable(&script) {
            return Ok(None);
        }
        let mut shell = self.variables.command_at(Path::new("/bin/sh"));
        shell.args(["-c", r#""$0" "$@""#]).arg(script).args(argument).current_dir(&self.folder);
        let output = process::run(&mut shell, LIMITS).await.map_err(Refusal::new)?;
        Ok((!output.status.success()).then(|| all_it_said(output)))
    }

    /// The branch that is checked out.
    pub async fn branch(&self) -> Result<String, Refusal> {
        let folder = self.folder.display();
        if !self.try_to(&["rev-parse", "--git-dir"]).await?.status.success() {
            refuse!("{folder} is not in a git repository, and a run works in a worktree; `git init` and commit first");
        }
        let branch = self
            .ask(&["symbolic-ref", "--quiet", "HEAD"])
            .await
            .or_else(|_| refuse!("{folder} is on no branch; check one out"))?;
        if self.commit_of("HEAD").await.is_none() {
            refuse!("{folder} has no commit yet; make one first");
        }
        Ok(branch.trim_start_matches("refs/heads/").into())
    }
}
