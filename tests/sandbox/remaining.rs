//! What a guest is told that it has left.

use std::time::Duration;

use toolcrib::json;

use crate::support::{Loaded, with_limits};

#[tokio::test]
async fn the_time_and_the_fuel_count_down_from_the_limits() {
    let settings =
        with_limits(|limits| (limits.timeout, limits.fuel) = (Duration::from_secs(600), 90_000_000));
    let left =
        Loaded::guest("misbehaving", settings).await.data("left_around_sleep", json!({"millis": 20})).await;
    let [(time, fuel), (later_time, later_fuel)]: [(u64, u64); 2] = serde_json::from_value(left).unwrap();
    assert!((300_000..=600_000).contains(&time) && later_time <= time - 19, "{time} {later_time}");
    assert!((45_000_000..90_000_000).contains(&fuel) && later_fuel < fuel, "{fuel} {later_fuel}");
}
