//! Lands work through a pull request: pushes it, follows what happens to it on the server, and sends feedback to the agent.

mod deciding;
mod following;
mod merging;
mod publishing;
mod reaching;
mod sharing;
mod wording;
