//! Prints LiteLLM's price file, from standard input, in FORGE's form. `scripts/prices` runs it.

use std::error::Error;
use std::io::{self, Write};

fn main() -> Result<(), Box<dyn Error>> {
    let today = jiff::Timestamp::now().strftime("%F").to_string();
    let (text, _) = forge_costs::prices::litellm::convert(&io::read_to_string(io::stdin())?, &today)?;
    Ok(io::stdout().write_all(text.as_bytes())?)
}
