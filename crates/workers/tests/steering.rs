//! Types into a real, private tmux server. The agent in it is a stand-in that shows captures of the real ones.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

use forge_model::worker::Prompt;
use forge_testkit::{Scratch, eventually};
use forge_workers::{Addressee, ObserveOptions, Observer, Steering, Tmux};
use tokio::runtime::Runtime;

const SCREENS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../agents/src/programs/claude/samples/screens");

struct Rig {
    scratch: Scratch,
    tmux: Tmux,
    runtime: Runtime,
    to: Addressee,
    prompt: Prompt,
}

impl Rig {
    /// The agent records its keys, and shows the next capture after each read of them.
    fn showing(captures: &str) -> Self {
        let scratch = Scratch::default();
        let script = format!(
            r#"/bin/stty -icanon -echo -icrnl; for name in {captures}; do
              printf '\033[H\033[J%s' "$(cat '{SCREENS}'/$name.txt)"; /bin/dd bs=4096 count=1 >> keys 2> /dev/null
            done; cat"#
        );
        scratch.stand_in("claude", &script);
        scratch.tmux(&["new-session", "-d", "-x", "120", "-y", "50", "-s", "alpha", "exec claude"]);
        let tmux = Tmux::new(scratch.variables().into_iter().collect(), Some(scratch.path("tmux.sock")));
        let runtime = Runtime::new().unwrap();
        let mut observer = Observer::new(tmux.clone(), &scratch.path(""));
        let (to, prompt) = eventually("it asks", || {
            let pane = runtime.block_on(observer.observe(&ObserveOptions::default())).fleet.panes.pop()?;
            Some((Addressee::new("alpha".into(), &pane), pane.screen?.screen.prompt?))
        });
        Self { scratch, tmux, runtime, to, prompt }
    }

    fn steering(&self) -> Steering<'_> {
        Steering { tmux: &self.tmux, signs: &[], to: &self.to }
    }

    fn keys(&self) -> String {
        std::fs::read_to_string(self.scratch.path("keys")).unwrap()
    }

    /// A person's terminal, which is itself a pane.
    fn attach(&self) {
        let attach = "exec env -u TMUX tmux -S tmux.sock attach -t =alpha";
        self.scratch.tmux(&["new-session", "-d", "-x", "120", "-y", "50", "-s", "person", attach]);
        eventually("it is attached", || self.scratch.tmux(&["list-clients"]).contains("alpha").then_some(()));
    }
}

#[test]
fn resuming_leaves_a_limits_menu_without_choosing_from_it() {
    let rig = Rig::showing("limited-menu limited-by-credits typed working");
    rig.runtime.block_on(rig.steering().carry_on()).unwrap();
    assert_eq!(rig.keys(), "\x1bContinue where you left off.\r");
}

#[test]
fn a_person_who_only_watches_does_not_hold_up_an_answer() {
    let rig = Rig::showing("permission working");
    rig.attach();
    rig.runtime.block_on(rig.steering().answer(&rig.prompt, 0)).unwrap();
    assert_eq!(rig.keys(), "\r");
}

#[test]
fn an_answer_does_not_follow_a_persons_own_into_the_next_prompt() {
    let rig = Rig::showing("permission permission-fetch working");
    rig.attach();
    // The person answers after FORGE's last look, just before its key.
    let real = rig.scratch.path("bin/tmux").read_link().unwrap();
    let real = real.display();
    let folder = rig.scratch.path("");
    let script = format!(
        r#"cd '{}'; case $* in *send-keys*Enter*)
          {real} -S tmux.sock send-keys -t =person: 1; until [ -s keys ]; do sleep 0.05; done
        esac; exec {real} "$@""#,
        folder.display()
    );
    rig.scratch.stand_in("tmux", &script);
    let refusal = rig.runtime.block_on(rig.steering().answer(&rig.prompt, 0)).unwrap_err();
    assert_eq!(refusal.to_string(), "Someone is typing in alpha's pane, so Enter was not pressed");
    assert_eq!(rig.keys(), "1");
}
