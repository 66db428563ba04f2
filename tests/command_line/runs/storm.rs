//! Thirty tasks on six workers, while cards are written, the user edits and commits, and loops are killed.

use std::time::{Duration, Instant};

use super::*;

const SEED: u64 = 13;
const TASKS: usize = 30;
const DEADLINE: Duration = Duration::from_mins(15);

/// Each task's file calls the function by the name that `function` has for it.
const CHECK: &str = "! grep -vxFf function -r calls";
/// Some tasks rename the function and some change one shared file, so work that passes alone can fail or conflict when merged.
/// The last ones wait until there has been trouble enough, which a busy machine is slow to make.
const AGENT: &str = r#"cat > /dev/null; number=${FORGE_TASK##*.}; number=${number%????}
    until [ $number -lt 25 ] || [ -e $HOME/enough ]; do sleep 0.2; done
    for file in function shared; do ! grep -q '<<<<' $file || git show MERGE_HEAD:$file > $file; done
    case $number in 5|15|25) echo sum$number > function;; *[37]) grep -qx $number shared || echo $number >> shared;; esac
    touch calls/$number; for file in calls/*; do cat function > $file; done; sleep 0.3"#;

/// The user's own git may meet a landing, as it would meet a teammate's editor.
fn try_git(scratch: &Scratch, arguments: &[&str]) -> bool {
    scratch.command("git").current_dir(scratch.path("code")).args(arguments).output().unwrap().status.success()
}

#[test]
fn every_commit_of_the_base_passes_each_task_lands_once_and_nothing_is_lost() {
    let (scratch, _) = project("max_attempts: 20");
    let first = [
        ("function", "sum\n"),
        ("calls/0", "sum\n"),
        ("shared", ""),
        ("notes.txt", ""),
        ("draft.txt", ""),
        (".gitignore", ".env\n"),
    ];
    commit(&scratch, &first);
    let origin = scratch.git("code", &["rev-parse", "HEAD"]);
    scratch.write("code/.env", "mine");
    let epic = create_epic(&scratch);
    let tasks: Vec<String> = (0..TASKS).map(|_| create(&scratch, &["--parent", &epic])).collect();
    finish_with(&scratch, &epic, AGENT, &["--approve", "--workers", "6", "--check", CHECK]);

    let mut random = fastrand::Rng::with_seed(SEED);
    let (mut cards, mut notes, mut kills) = (Vec::new(), String::new(), 0);
    let deadline = Instant::now() + DEADLINE;
    loop {
        let listing = json(&scratch, &["runs"]);
        let runs = listing["runs"].as_array().unwrap();
        let open: Vec<&Value> = runs.iter().filter(|run| run["state"] != "merged").collect();
        let is_stuck =
            |run: &&&Value| ["paused", "failed", "stopped", "unchanged"].iter().any(|state| run["state"] == *state);
        assert!(open.iter().find(is_stuck).is_none() && Instant::now() < deadline, "{}", forge(&scratch, &["runs"]));
        let Some(&victim) = random.choice(&open) else { break };
        match random.u8(..8) {
            0..=2 => cards.push(create(&scratch, &[])),
            3 | 4 => {
                notes += &format!("{}\n", cards.len());
                scratch.write("code/notes.txt", &notes);
                scratch.write("code/draft.txt", &notes);
                scratch.write(&format!("code/untracked-{}", notes.len()), "mine");
                if random.bool() {
                    try_git(&scratch, &["commit", "-qm", "Notes", "notes.txt"]);
                }
            }
            _ => {
                let pid = victim["pid"].as_u64().unwrap_or_default() as u32;
                let arguments = forge_host::descendants::arguments_of(pid).unwrap_or_default();
                if arguments.last().is_some_and(|id| victim["id"] == id.to_str().unwrap()) {
                    forge_host::process::kill(pid).unwrap();
                    kills += 1;
                }
            }
        }
        if kills >= 5 && cards.len() >= 5 {
            scratch.write("home/enough", "");
        }
        // With no server, this is what starts the epic's own loop again.
        said(&scratch, &["runs", "resume", &epic]);
        std::thread::sleep(Duration::from_millis(random.u64(200..900)));
    }

    scratch.git("", &["clone", "-q", "code", "clone"]);
    let line = scratch.git("code", &["rev-list", "--first-parent", &format!("{}..trunk", origin.trim())]);
    for commit in line.lines() {
        scratch.git("clone", &["checkout", "-q", commit]);
        scratch.run("clone", "sh", &["-c", CHECK]);
    }
    let merges = scratch.git("code", &["log", "--first-parent", "--merges", "--format=%s"]);
    assert!(tasks.iter().all(|task| merges.matches(&format!(" {task}:")).count() == 1), "{merges}");
    assert_eq!(fs::read_dir(scratch.path("code/calls")).unwrap().count(), TASKS + 1);
    assert_eq!(read(&scratch, "code/shared").lines().count(), 6);

    let listed = json(&scratch, &["tasks", "--state", "ready"]);
    assert!(cards.iter().all(|card| crate::column(&listed["tasks"], "id").contains(&card.as_str())));
    assert!(tasks.iter().chain([&epic]).all(|task| task_state(&scratch, task) == "done"));
    assert_eq!(
        ["notes.txt", "draft.txt", ".env"].map(|file| read(&scratch, &format!("code/{file}"))),
        [&notes, &notes, "mine"]
    );
    let status = scratch.git("code", &["status", "--porcelain", "--", ":!.ringmaster", ":!notes.txt", ":!draft.txt"]);
    assert_eq!(status.matches("?? untracked-").count(), notes.lines().count());
    assert_eq!(status.lines().count(), notes.lines().count(), "{status}");
}
