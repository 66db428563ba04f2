//! Gives each worker a name that no other has.

use super::Pane;

pub const NAME_LENGTH: usize = 64;

/// Whether tmux and git leave it as it is.
pub fn is_a_plain_name(name: &str) -> bool {
    !name.is_empty() && plain_name(name) == name
}

/// The nearest name that tmux and git leave as it is. It may be empty.
pub fn plain_name(text: &str) -> String {
    let plain = text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    plain.trim_start_matches(['-', '_']).chars().take(NAME_LENGTH).collect()
}

/// All that one worker could be named after.
pub(super) struct Naming<'a> {
    pub given: Option<&'a str>,
    pub session: &'a str,
    pub pane: Option<&'a Pane>,
}

impl Naming<'_> {
    /// The best first.
    fn choices(&self) -> [Option<String>; 6] {
        let session = self.session;
        let window = self.pane.and_then(|pane| pane.window.as_deref());
        let folder = self.pane.and_then(|pane| pane.folder.as_deref()?.file_name()?.to_str());
        [
            self.given.map(Into::into),
            Some(session.into()),
            window.map(Into::into),
            folder.map(Into::into),
            window.map(|window| format!("{session}-{window}")),
            self.pane.map(|pane| format!("{session}-{}", pane.id.number)),
        ]
    }
}

/// Each gets the best choice that is no other's name, and that no other wants as much.
pub(super) fn unique(all: &[Naming<'_>]) -> Vec<String> {
    let choices: Vec<_> = all.iter().map(Naming::choices).collect();
    let mut names: Vec<Option<&String>> = vec![None; all.len()];
    for rank in 0..choices.first().map_or(0, |first| first.len()) {
        for (index, own) in choices.iter().enumerate() {
            let Some(name) = own[rank].as_ref().filter(|_| names[index].is_none()) else { continue };
            let is_contested = choices.iter().filter(|other| other[rank].as_ref() == Some(name)).count() > 1;
            if !is_contested && !names.contains(&Some(name)) {
                names[index] = Some(name);
            }
        }
    }
    let or_its_session =
        |(name, naming): (Option<&String>, &Naming<'_>)| name.map_or(naming.session, |name| name).into();
    names.into_iter().zip(all).map(or_its_session).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::worker::Occupant;
    use crate::worker::testing::pane;

    /// Each is `SESSION WINDOW FOLDER GIVEN`, with a dash for none.
    fn names_of(places: &[&str]) -> Vec<String> {
        let words: Vec<Vec<&str>> = places.iter().map(|place| place.split(' ').collect()).collect();
        let given = |word: &&str| *word != "-";
        let at = |(number, words): (u32, &Vec<&str>)| Pane {
            window: Some(words[1]).filter(given).map(Into::into),
            folder: Some(words[2].into()),
            ..pane(number, words[0], Occupant::Program)
        };
        let panes: Vec<Pane> = (0..).zip(&words).map(at).collect();
        let namings = panes.iter().zip(&words).map(|(pane, words)| Naming {
            given: Some(words[3]).filter(given),
            session: &pane.session,
            pane: Some(pane),
        });
        unique(&namings.collect::<Vec<_>>())
    }

    #[test]
    fn a_worker_is_named_by_the_first_thing_that_is_its_alone() {
        assert_eq!(names_of(&["solo api /w/shop -"]), ["solo"]);
        assert_eq!(names_of(&["mono api /w/a -", "mono web /w/a -"]), ["api", "web"]);
        assert_eq!(names_of(&["mono - /w/a -", "mono - /w/b -"]), ["a", "b"]);
        assert_eq!(names_of(&["mono - /w/a -", "mono - /w/a -"]), ["mono-0", "mono-1"]);
        assert_eq!(names_of(&["api - /w/a -", "mono api /w/a -", "mono web /w/a -"]), ["api", "mono-api", "web"]);
    }

    #[test]
    fn a_persons_name_wins_and_leaves_its_neighbours_names_alone() {
        assert_eq!(names_of(&["mono api /w/a pay", "mono web /w/a -"]), ["pay", "web"]);
        assert_eq!(names_of(&["one - /w/a two", "two - /w/b -"]), ["two", "b"]);
    }
}
