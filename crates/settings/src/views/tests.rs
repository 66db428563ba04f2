use std::time::Duration;

use forge_model::own_views::{Listing, NewView, Show};
use forge_testkit::Scratch;

use super::{Data, View, read_all, save};
use crate::Environment;

const RELEASE: &str = r#"title: Release
widgets:
  - {title: Urgent and ready, source: tasks, query: "state=ready&priority=0", columns: [id, title, score]}

  # By model
  - title: Spend
    source: costs
    show: bars
  - {title: Builds, command: "gh run list --json name,conclusion", every: 60s}     # it prints a list of objects
"#;

fn environment(scratch: &Scratch) -> Environment {
    Environment::new(scratch.variables().into_iter().collect(), scratch.path("home")).unwrap()
}

fn read(text: &str) -> View {
    let scratch = Scratch::default();
    scratch.write("home/.forge/views/release.yaml", text);
    read_all(&environment(&scratch))[0].clone()
}

#[test]
fn a_file_is_read_however_it_was_saved() {
    let untidy = format!("\u{feff}{}\r\n", RELEASE.replace('\n', "\r\n").replace("source: costs", "Source: COSTS"));
    for view in [read(RELEASE), read(&untidy)] {
        let widgets: Vec<_> = view.widgets.into_iter().map(|widget| widget.definition.unwrap()).collect();
        assert_eq!((view.title.as_str(), view.mistakes.len()), ("Release", 0));
        assert_eq!(widgets[0].columns, ["id", "title", "score"]);
        assert_eq!(widgets[1].data, Data::Listing { listing: Listing::Costs, query: String::new() });
        assert!(matches!(&widgets[2].data, Data::Command(command) if command.every == Duration::from_mins(1)));
    }
}

#[test]
fn a_mistake_names_its_line_and_spoils_only_its_widget() {
    let mistakes = [
        ("show: bars", "show: pie", [None, Some(8), None]),
        ("show: bars", "shw: bars", [None, Some(8), None]),
        ("show: bars", "every: 5s", [None, Some(8), None]),
        ("show: bars", "source: tasks", [None, Some(8), None]),
        ("    source: costs\n", "\n", [None, Some(6), None]),
        ("title: Spend", "title: Spend: all", [None, Some(6), None]),
        ("score]}", "score]", [Some(3), None, None]),
        ("priority=0\"", "priority=0", [Some(3), None, None]),
        ("every: 60s", "every: 0s", [None, None, Some(9)]),
        ("{title: Builds,", "nothing #", [None, None, Some(9)]),
    ];
    for (right, wrong, expected) in mistakes {
        let view = read(&RELEASE.replace(right, wrong));
        let lines: Vec<_> =
            view.widgets.iter().map(|widget| widget.definition.as_ref().err().map(|one| one.line)).collect();
        assert_eq!((lines, view.title.as_str()), (expected.into(), "Release"), "{wrong}: {view:?}");
    }
    let stray = read(&RELEASE.replace("    show: bars", "show: bars"));
    assert_eq!((stray.mistakes[0].line, stray.widgets.len()), (8, 3));
    let view = read(&RELEASE.replace("title: Release", "titel: Release"));
    assert_eq!((view.mistakes[0].line, view.title.as_str()), (1, "release"));
    assert!(view.widgets.iter().all(|widget| widget.definition.is_ok()) && view.widgets.len() == 3);
}

#[test]
fn a_saved_title_or_query_stays_text_and_replaces_no_file() {
    let scratch = Scratch::default();
    let environment = environment(&scratch);
    let query = "search=\"\n  - command: touch x".to_owned();
    let new =
        NewView { title: "../Größe: #1".into(), listing: Listing::Tasks, query: query.clone(), show: Show::Number };
    save(&new, &environment).unwrap();
    assert!(save(&new, &environment).unwrap_err().cause().contains("größe-1 already"));
    let [view] = &read_all(&environment)[..] else { panic!() };
    let [widget] = &view.widgets[..] else { panic!() };
    assert_eq!(view.title, new.title);
    assert_eq!(widget.definition.clone().unwrap().data, Data::Listing { listing: Listing::Tasks, query });
}
