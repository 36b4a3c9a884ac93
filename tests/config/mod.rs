mod reading;
mod reloading;
