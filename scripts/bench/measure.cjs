// Preloaded into the process being measured.
process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const usage = {
    seconds: process.uptime(),
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    megabytes: maxRSS / 1024,
  };
  require('node:fs').writeFileSync(process.env.USAGE_FILE, JSON.stringify(usage));
});
