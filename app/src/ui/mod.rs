//! The few primitives that pages are built from. Their styles are in `style/`.

mod controls;
mod marks;
mod rows;
mod sections;
mod time;

pub use controls::{Choice, Select, Tab};
pub use marks::{Guess, Meter, PriorityMark, TaskStateMark, WorkerStateMark, state_title};
pub use rows::Rows;
pub use sections::{Empty, PageHeader, Panel, StaleNote};
pub use time::{Age, Time};
