//! Where a report gets its sums: from this machine's database, or by asking a node.

use std::ops::Range;

use async_trait::async_trait;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::peer::Client;
use forge_model::spend::Closing;
use forge_model::spend::usage::{CallGroup, Slice};
use forge_store::Store;

type Result<T> = std::result::Result<T, Refusal>;

/// The queries of [`forge_model::peer::Query`] say what each of these gives.
#[async_trait]
pub trait Calls: std::fmt::Debug + Send + Sync + 'static {
    async fn sums(&self, slice: &Slice, steps: &[u64]) -> Result<Vec<CallGroup>>;
    async fn since(&self, start: Timestamp, folder: Option<&str>, steps: &[u64]) -> Result<Vec<CallGroup>>;
    async fn span(&self) -> Result<Option<(Timestamp, Timestamp)>>;
    async fn closings(&self, period: &Range<Timestamp>) -> Result<Vec<(Vec<Closing>, Vec<CallGroup>)>>;
}

#[async_trait]
impl Calls for Store {
    async fn sums(&self, slice: &Slice, steps: &[u64]) -> Result<Vec<CallGroup>> {
        Ok(self.usage(slice, steps).await?)
    }

    async fn since(&self, start: Timestamp, folder: Option<&str>, steps: &[u64]) -> Result<Vec<CallGroup>> {
        Ok(self.usage_since(start, folder, steps).await?)
    }

    async fn span(&self) -> Result<Option<(Timestamp, Timestamp)>> {
        Ok(self.usage_span().await?)
    }

    async fn closings(&self, period: &Range<Timestamp>) -> Result<Vec<(Vec<Closing>, Vec<CallGroup>)>> {
        Ok(self.closings_with_more(period).await?)
    }
}

#[async_trait]
impl Calls for Client {
    async fn sums(&self, slice: &Slice, steps: &[u64]) -> Result<Vec<CallGroup>> {
        self.usage(slice.clone(), steps.into()).await
    }

    async fn since(&self, start: Timestamp, folder: Option<&str>, steps: &[u64]) -> Result<Vec<CallGroup>> {
        self.usage_since(start, folder.map(Into::into), steps.into()).await
    }

    async fn span(&self) -> Result<Option<(Timestamp, Timestamp)>> {
        self.usage_span().await
    }

    async fn closings(&self, period: &Range<Timestamp>) -> Result<Vec<(Vec<Closing>, Vec<CallGroup>)>> {
        self.closings_with_more(period.clone()).await
    }
}
