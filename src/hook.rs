//! `forge hook`

use std::io::{self, Read};

use forge_settings::Environment;

use crate::output;

/// A hook's input can hold a whole prompt or a tool's output.
const INPUT_LIMIT: u64 = 16 << 20;

/// It never fails and prints nothing on stdout, since an agent takes either for an instruction.
pub fn run() {
    let record = || {
        let mut input = Vec::new();
        io::stdin().take(INPUT_LIMIT).read_to_end(&mut input)?;
        anyhow::Ok(forge_node::machine::record_hook(&Environment::of_this_process()?, &input)?)
    };
    if let Err(cause) = record() {
        output::tell("warning", &cause);
    }
}
