/** Returns what `attempt` gives, or one property of what it throws. */
export async function outcome(attempt, property = "name") {
  try {
    return await attempt();
  } catch (error) {
    return `threw ${error[property] ?? error}`;
  }
}

export const outcomes = (...attempts) => Promise.all(attempts.map((attempt) => outcome(attempt)));
