// Preloaded into the process being measured.
process.on('exit', () => {
  const usage = { seconds: process.uptime(), megabytes: process.resourceUsage().maxRSS / 1024 };
  require('node:fs').writeFileSync(process.env.USAGE_FILE, JSON.stringify(usage));
});
