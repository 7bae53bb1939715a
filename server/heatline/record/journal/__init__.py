"""Turn a run's journals into a profile."""
