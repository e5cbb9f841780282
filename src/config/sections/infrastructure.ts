export const infrastructureKeys = {};
export const masterInfrastructureKeys = {};
export const poolInfrastructureKeys = {};
