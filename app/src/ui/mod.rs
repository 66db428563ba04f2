//! The few primitives that pages are built from. Their styles are in `style/`.

mod chart;
mod controls;
mod fields;
mod hosts;
mod marks;
mod new_link;
mod rows;
mod sections;
mod shortcuts;
mod time;
mod words;

pub use chart::{Chart, Column};
pub use controls::{Choice, SearchField, Select, SinceFilter, Tab};
pub use fields::{Field, Picker};
pub use hosts::host_mark;
pub use marks::{
    Guess, Meter, OnItMark, PriorityMark, ProgressMark, RunStateMark, TaskStateMark, WorkerStateMark,
    pull_request_link, state_title,
};
pub use new_link::link_with_code;
pub use rows::Rows;
pub use sections::{Empty, Needs, OwnViews, PageHeader, Panel, StaleNote, StaleNotes};
pub use shortcuts::{BUTTON_KEYS, shortcut};
pub use time::{Age, Time};
pub use words::with_code;
