//! An earlier reply, as both APIs send it back.

use forge_model::chat::Block;

use crate::api::transport::Endpoint;

/// Marks a reply, since its reasoning means nothing to another API, server or model.
pub(super) fn mark(api: &str, endpoint: &Endpoint) -> u32 {
    crc32fast::hash(format!("{api} {} {}", endpoint.host(), endpoint.model).as_bytes())
}

pub(super) fn words_of(blocks: &[Block]) -> String {
    blocks.iter().filter_map(|block| if let Block::Text(text) = block { Some(text.as_str()) } else { None }).collect()
}

pub(super) fn opaque_parts(blocks: &[Block]) -> impl Iterator<Item = &str> {
    blocks.iter().filter_map(|block| if let Block::Opaque(json) = block { Some(json.as_str()) } else { None })
}
