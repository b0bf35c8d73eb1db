export const jobsPage = () => [];
